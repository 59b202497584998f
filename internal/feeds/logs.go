package feeds

import (
	"encoding/csv"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/silt/silt/internal/options"
)

// These feeds are lines of cells, with a dash for null. Their types are stated and not inferred, because a first file may have
// only dashes in a column. A status is read as text and then cast, because 000, for no response, would be rescued from an INT.

const albSchema = "type STRING, time TIMESTAMP, elb STRING, client STRING, target STRING, " +
	"request_processing_time DOUBLE, target_processing_time DOUBLE, response_processing_time DOUBLE, " +
	"elb_status_code STRING, target_status_code INT, received_bytes BIGINT, sent_bytes BIGINT, request STRING, user_agent STRING, " +
	"ssl_cipher STRING, ssl_protocol STRING, target_group_arn STRING, trace_id STRING, domain_name STRING, chosen_cert_arn STRING, " +
	"matched_rule_priority INT, request_creation_time TIMESTAMP, actions_executed STRING, redirect_url STRING, error_reason STRING, " +
	"target_port_list STRING, target_status_code_list STRING, classification STRING, classification_reason STRING, conn_trace_id STRING, " +
	"transformed_host STRING, transformed_uri STRING, request_transform_status STRING"

func alb(s sample) []recipe {
	if !regexp.MustCompile(`^\w+ \d{4}-\S+Z app/`).MatchString(s.head) {
		return nil
	}
	// AWS adds fields at the end from time to time. Without a column, they would be rescued from every row.
	reader := csv.NewReader(strings.NewReader(s.firstLine()))
	reader.Comma, reader.LazyQuotes = ' ', true
	cells, _ := reader.Read()
	columns := strings.Split(albSchema, ", ")
	for len(columns) < len(cells) {
		columns = append(columns, fmt.Sprintf("field_%d STRING", len(columns)+1))
	}
	return []recipe{{settings: options.Settings{
		"path-glob-filter": "[0-9]*_elasticloadbalancing_*_app.*.log.gz", "format": "csv", "sep": " ", "header": "false", "escape": `\`, "null-value": "-",
		"schema": strings.Join(columns, ", "), "schema-evolution-mode": "rescue", "column": "elb_status_code=CAST(elb_status_code AS INT)",
	}}}
}

func cloudFront(s sample) []recipe {
	_, rest, _ := strings.Cut(s.head, "#Fields:")
	line, _, _ := strings.Cut(rest, "\n")
	fields := strings.Fields(line)
	if !strings.HasPrefix(s.head, "#Version:") || !slices.Contains(fields, "x-edge-location") {
		return nil
	}
	return []recipe{{settings: options.Settings{
		"path-glob-filter": "E*.gz", "format": "csv", "quote": "", "null-value": "-",
		"schema-hints": hintsFor(fields, "date DATE", "`sc-bytes` BIGINT", "`cs-bytes` BIGINT", "`time-taken` DOUBLE", "`c-port` INT",
			"`time-to-first-byte` DOUBLE", "`sc-content-len` BIGINT", "`sc-range-start` BIGINT", "`sc-range-end` BIGINT"),
		"column": "time=to_timestamp(concat(date, ' ', time))\n`sc-status`=CAST(`sc-status` AS INT)",
	}}}
}

func flowLogs(s sample) []recipe {
	fields := strings.Fields(s.firstLine())
	if !slices.Contains(fields, "srcaddr") && !slices.Contains(fields, "interface-id") {
		return nil
	}
	var formats []string
	for _, name := range []string{"start", "end"} {
		if slices.Contains(fields, name) {
			formats = append(formats, name+"=epoch-seconds")
		}
	}
	return []recipe{{settings: options.Settings{
		"path-pattern": "*_vpcflowlogs_{region}_fl-*.log.gz", "format": "csv", "sep": " ", "null-value": "-",
		"schema-hints":  hintsFor(fields, "version INT", "srcport INT", "dstport INT", "protocol INT", "packets BIGINT", "bytes BIGINT"),
		"column-format": strings.Join(formats, "\n"),
	}}}
}

// hintsFor joins the hints whose fields a file has. Users choose the fields, and a hint for another would add a column.
func hintsFor(fields []string, hints ...string) string {
	return strings.Join(slices.DeleteFunc(hints, func(hint string) bool {
		return !slices.Contains(fields, hintedName(hint))
	}), ", ")
}

// hintedName is the column of one of a recipe's hints, none of which is nested or has a space in its name.
func hintedName(hint string) string {
	name, _, _ := strings.Cut(hint, " ")
	return strings.Trim(name, "`")
}
