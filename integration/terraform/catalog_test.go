package terraform

import (
	"cmp"
	"encoding/json"
	"net/http"
	"strings"
	"testing"

	"github.com/silt/silt/integration/harness"
)

const glueARN = "arn:aws:glue:us-east-1:123456789012:"

func glueNeed(r *http.Request) need {
	var call struct {
		DatabaseName, Name string
		TableInput         struct{ Name string }
	}
	if json.Unmarshal(peekBody(r), &call) != nil {
		return unknown(r)
	}
	action := "glue:" + strings.TrimPrefix(r.Header.Get("X-Amz-Target"), "AWSGlue.")
	if call.DatabaseName == "" {
		return need{action, glueARN + "database/" + call.Name}
	}
	return need{action, glueARN + "table/" + call.DatabaseName + "/" + cmp.Or(call.Name, call.TableInput.Name)}
}

// namedRuns are the runs of the AWS module's tests that have a catalog or Iceberg, and the work for each.
var namedRuns = map[string]func(*testing.T, *deployment){
	"iceberg": loadOneTable,
	"glue":    loadGlueTable,
	"glue_feeds": func(t *testing.T, d *deployment) {
		d.upload(t, "partner", "dms/sales/items/1.json", []byte(`{"id":1}`))
		d.awaitNeed(t, need{"glue:CreateTable", glueARN + "table/shop/sales_items"})
		loadGlueTable(t, d)
	},
}

// loadGlueTable has the table registered, and then given a new column.
func loadGlueTable(t *testing.T, d *deployment) {
	d.awaitNeed(t, need{"glue:CreateTable", glueARN + "table/sales/orders"})
	d.upload(t, "landing", "orders/large.json", largeFile())
	d.awaitNeed(t, need{"glue:UpdateTable", glueARN + "table/sales/orders"})
	d.await(t, "landing", "done/large.json", "orders/large.json")
}

func (d *deployment) awaitNeed(t *testing.T, n need) {
	t.Helper()
	harness.Eventually(t, n.action+" on "+n.resource, func() bool {
		failOnRefusals(t, d.guards)
		return d.guards["worker"].snapshot()[n]
	})
}
