package terraform

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"syscall"
	"testing"

	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/aws-sdk-go-v2/service/s3/types"

	"github.com/silt/silt/integration/harness"
	"github.com/silt/silt/internal/stores"
	"github.com/silt/silt/internal/testkit/oracle"
	"github.com/silt/silt/internal/testkit/standin"
)

const onMoto = `
provider "aws" {
  skip_metadata_api_check = true
  s3_use_path_style       = true
}

data "aws_vpc" "default" {
  default = true
}

data "aws_subnets" "all" {}

module "orders" {
  source = "./aws"

  name       = "orders"
  source_url = "s3://landing/orders"
  table_url  = "s3://lake/orders"
  state_url  = "s3://lake/state"
  image      = "silt"
  vpc_id     = data.aws_vpc.default.id
  subnet_ids = data.aws_subnets.all.ids
  options    = { infer-column-types = true, trigger-interval = "200ms", backfill-interval = "off" }
}
`

// Most of this test's time is the provider waiting for SQS to settle.
func TestAWSModuleOnMotoLoadsAnUpload(t *testing.T) {
	t.Parallel()
	w := newWorkspace(t)
	moto := standin.Start(t, standin.StartMoto)
	endpoint := "AWS_ENDPOINT_URL=" + moto.URL
	landing := createBuckets(t, moto)
	_, err := moto.Client.PutBucketNotificationConfiguration(t.Context(), &s3.PutBucketNotificationConfigurationInput{
		Bucket:                    &landing.Name,
		NotificationConfiguration: &types.NotificationConfiguration{EventBridgeConfiguration: &types.EventBridgeConfiguration{}},
	})
	check(t, err)

	check(t, os.WriteFile(filepath.Join(w.root, "main.tf"), []byte(onMoto), 0o600))
	w.init(t, ".")
	w.env = append(w.env, endpoint)
	// This leaves out only scaling and alarms, whose calls moto can't answer.
	w.run(t, ".", "apply", "-auto-approve", "-target=module.orders.aws_cloudwatch_event_target.created", "-target=module.orders.aws_ecs_service.container")
	deployed := decode[struct {
		Values struct {
			Root struct {
				Modules []state `json:"child_modules"`
			} `json:"root_module"`
		}
	}](t, []byte(w.run(t, ".", "show", "-json"))).Values.Root.Modules[0]

	upload := func(key string, id int) {
		check(t, stores.Put(t.Context(), landing.Store(t, ""), key, fmt.Appendf(nil, `{"id":%d}`, id)))
	}
	table := oracle.Table{URL: "s3://lake/orders", Storage: map[string]string{"endpoint": moto.URL, "allow_http": "true"}}
	awaitRows := func(want ...string) {
		harness.Eventually(t, fmt.Sprint("the rows ", want), func() bool {
			return table.Exists(t) && slices.Equal(oracle.Sorted(table.SQL(t, "SELECT id FROM t")), want)
		})
	}

	upload("orders/existing.json", 1)
	var processes []*harness.Process
	for _, name := range []string{"notifier", "worker"} {
		command := replaceInArgs(aws{}.container(t, deployed, name).command(), "--http=:8080", "--http=127.0.0.1:0")
		processes = append(processes, command.With(endpoint).Start(t))
	}
	awaitRows(`{"id":1}`)
	// The one listing is over, so only an event can bring this file.
	upload("other/elsewhere.json", 2)
	upload("orders/new order.json", 3)
	awaitRows(`{"id":1}`, `{"id":3}`)
	for _, p := range processes {
		p.Stop(t, syscall.SIGTERM).Expect(t, 0)
	}
}
