package terraform

import (
	"encoding/json"
	"net/http"
	"path"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/silt/silt/integration/harness"
	"github.com/silt/silt/internal/testkit/standin"
)

type aws struct{}

func (aws) container(t *testing.T, deployed state, name string) container {
	task := resource[struct {
		Definitions string `json:"container_definitions"`
	}](t, deployed, "aws_ecs_task_definition.container", name)
	c := decode[[]struct {
		EntryPoint, Command []string
		Environment         []variable
	}](t, []byte(task.Definitions))[0]
	return container{c.EntryPoint, c.Command, c.Environment}
}

func (aws) grants(t *testing.T, deployed state, name string) func(need) bool {
	type statement struct{ Action, Resource []string }
	attached := resource[struct{ Policy string }](t, deployed, "aws_iam_role_policy.container", name)
	policy := decode[struct{ Statement []statement }](t, []byte(attached.Policy))
	type managed struct{ Role, Policy string }
	role := resource[struct{ Name string }](t, deployed, "aws_iam_role.container", name).Name
	for _, kind := range []string{"folders", "glue"} {
		attachments := anyResources[managed](t, deployed, "aws_iam_role_policy_attachment."+kind+`["`+name)
		for i, more := range anyResources[managed](t, deployed, "aws_iam_policy."+kind+`["`+name) {
			if attachments[i].Role == role {
				policy.Statement = append(policy.Statement, decode[struct{ Statement []statement }](t, []byte(more.Policy)).Statement...)
			}
		}
	}
	allows := func(action, resource string) bool {
		return slices.ContainsFunc(policy.Statement, func(s statement) bool {
			return slices.Contains(s.Action, action) && slices.ContainsFunc(s.Resource, func(pattern string) bool {
				return regexp.MustCompile("^" + strings.ReplaceAll(regexp.QuoteMeta(pattern), `\*`, ".*") + "$").MatchString(resource)
			})
		})
	}
	return func(n need) bool {
		if name, isGlue := strings.CutPrefix(n.resource, glueARN); isGlue {
			database := strings.Split(name, "/")[1]
			return allows(n.action, n.resource) && allows(n.action, glueARN+"database/"+database) && allows(n.action, glueARN+"catalog")
		}
		return allows(n.action, n.resource)
	}
}

func (aws) file(t *testing.T, deployed state) []object {
	return anyResources[object](t, deployed, "aws_s3_object.file")
}

func (aws) actions() map[string][]string {
	return map[string][]string{
		"notifier": {"s3:ListBucket", "s3:GetObject", "sqs:SendMessage", "sqs:ReceiveMessage", "sqs:DeleteMessage"},
		"worker":   {"s3:ListBucket", "s3:GetObject", "s3:PutObject", "s3:DeleteObject", "sqs:ReceiveMessage", "sqs:ChangeMessageVisibility", "sqs:DeleteMessage"},
	}
}

func (aws) start(t *testing.T) site {
	moto := standin.Start(t, standin.StartMoto)
	s := site{buckets: createBuckets(t, moto), announce: func(_, _ string) {}}
	createQueue(t, moto, "orders-files")
	events := createQueue(t, moto, "orders-events")
	check(t, moto.Notify(t.Context(), s.buckets["landing"], events))
	check(t, moto.Notify(t.Context(), s.buckets["partner"], events))
	for _, database := range []string{"sales", "shop"} {
		moto.Glue(t, "CreateDatabase", `{"DatabaseInput":{"Name":"`+database+`"}}`, nil)
	}
	s.connect = func(command harness.Command, g *guard) harness.Command {
		queues := standin.Proxy(t, moto.URL, g.before(sqsNeed))
		return replaceIn(command, "https://sqs.us-east-1.amazonaws.com", queues).
			With("AWS_ENDPOINT_URL="+standin.Proxy(t, moto.URL, g.before(s3Need)), "AWS_ENDPOINT_URL_GLUE="+standin.Proxy(t, moto.URL, g.before(glueNeed)))
	}
	return s
}

func s3Need(r *http.Request) need {
	query, arn := r.URL.Query(), "arn:aws:s3:::"+strings.Trim(r.URL.Path, "/")
	query.Del("x-id")
	if query.Has("list-type") {
		return need{"s3:ListBucket", arn}
	}
	multipart := query.Has("uploads") || query.Has("uploadId")
	switch {
	case !strings.Contains(arn, "/") || len(query) > 0 && !multipart || r.Header.Get("X-Amz-Copy-Source") != "":
	case r.Method == http.MethodPut || r.Method == http.MethodPost:
		return need{"s3:PutObject", arn}
	case r.Method == http.MethodDelete && multipart:
		return need{"s3:AbortMultipartUpload", arn}
	case r.Method == http.MethodDelete:
		return need{"s3:DeleteObject", arn}
	case !multipart:
		return need{"s3:GetObject", arn}
	}
	return unknown(r)
}

func sqsNeed(r *http.Request) need {
	var call struct{ QueueURL string }
	if json.Unmarshal(peekBody(r), &call) != nil {
		return unknown(r)
	}
	// A batch call takes the permission of the single one.
	action := strings.TrimSuffix(strings.TrimPrefix(r.Header.Get("X-Amz-Target"), "AmazonSQS."), "Batch")
	return need{"sqs:" + action, "arn:aws:sqs:us-east-1:123456789012:" + path.Base(call.QueueURL)}
}
