mock_provider "aws" {
  mock_data "aws_caller_identity" {
    defaults = { account_id = "123456789012" }
  }

  mock_data "aws_partition" {
    defaults = { partition = "aws" }
  }

  mock_data "aws_region" {
    defaults = { region = "us-east-1" }
  }

  mock_resource "aws_iam_role" {
    defaults = { arn = "arn:aws:iam::123456789012:role/orders-execution" }
  }

  mock_resource "aws_iam_policy" {
    defaults = { arn = "arn:aws:iam::123456789012:policy/orders" }
  }

  mock_resource "aws_cloudwatch_event_rule" {
    defaults = { arn = "arn:aws:events:us-east-1:123456789012:rule/orders-created" }
  }

  mock_resource "aws_appautoscaling_policy" {
    defaults = { arn = "arn:aws:autoscaling:us-east-1:123456789012:scalingPolicy:orders" }
  }
}

override_resource {
  target = aws_sqs_queue.queue["files"]
  values = { arn = "arn:aws:sqs:us-east-1:123456789012:orders-files", url = "https://sqs.us-east-1.amazonaws.com/123456789012/orders-files" }
}

override_resource {
  target = aws_sqs_queue.queue["events"]
  values = { arn = "arn:aws:sqs:us-east-1:123456789012:orders-events", url = "https://sqs.us-east-1.amazonaws.com/123456789012/orders-events" }
}

override_resource {
  target = aws_iam_role.container["notifier"]
  values = { arn = "arn:aws:iam::123456789012:role/orders-notifier" }
}

override_resource {
  target = aws_iam_role.container["worker"]
  values = { arn = "arn:aws:iam::123456789012:role/orders-worker" }
}

variables {
  name          = "orders"
  source_url    = "s3://landing/orders"
  table_url     = "s3://lake/tables/orders"
  state_url     = "s3://lake/state/orders"
  image         = "123456789012.dkr.ecr.us-east-1.amazonaws.com/silt:1"
  vpc_id        = "vpc-1"
  subnet_ids    = ["subnet-1"]
  max_workers   = 8
  alarm_targets = ["arn:aws:sns:us-east-1:123456789012:on-call"]
}

run "defaults" {
  assert {
    condition     = length(aws_s3_bucket_notification.created) == 0
    error_message = "The bucket's notifications must be left alone."
  }

  assert {
    condition     = jsondecode(aws_cloudwatch_event_rule.created["source"].event_pattern).detail == { bucket = { name = ["landing"] }, object = { key = [{ prefix = "orders/" }] } }
    error_message = "The rule should match the source folder alone."
  }

  assert {
    condition     = aws_cloudwatch_event_target.created["source"].arn == aws_sqs_queue.queue["events"].arn
    error_message = "The rule should feed the queue of events."
  }

  assert {
    condition     = jsondecode(aws_sqs_queue_policy.events[0].policy).Statement[0].Condition.ArnEquals["aws:SourceArn"] == [aws_cloudwatch_event_rule.created["source"].arn]
    error_message = "Only the rule may send events."
  }

  assert {
    condition = alltrue([for name, queue in aws_sqs_queue.queue :
      jsondecode(queue.redrive_policy).deadLetterTargetArn == aws_sqs_queue.dead[name].arn && queue.sqs_managed_sse_enabled && aws_sqs_queue.dead[name].sqs_managed_sse_enabled
    ])
    error_message = "Each queue needs its dead letters, and encryption."
  }

  assert {
    condition     = alltrue([for name, task in aws_ecs_task_definition.container : task.task_role_arn == "arn:aws:iam::123456789012:role/orders-${name}"])
    error_message = "Each container needs its own role."
  }

  assert {
    condition     = toset([for action in flatten(jsondecode(aws_iam_role_policy.container["notifier"].policy).Statement[*].Action) : action if startswith(action, "s3:")]) == toset(["s3:GetObject", "s3:ListBucket"])
    error_message = "The notifier should only read the buckets."
  }

  assert {
    condition = toset(flatten([for s in jsondecode(aws_iam_role_policy.container["worker"].policy).Statement :
      s.Resource if contains(s.Action, "s3:PutObject") || contains(s.Action, "s3:DeleteObject")
    ])) == toset(["arn:aws:s3:::lake/tables/orders/*", "arn:aws:s3:::lake/state/orders/*"])
    error_message = "A worker should change the table and its state alone."
  }

  assert {
    condition     = strcontains(aws_iam_role_policy.execution.policy, "arn:aws:ecr:us-east-1:123456789012:repository/silt")
    error_message = "The image must be pullable."
  }

  assert {
    condition     = alltrue([for service in aws_ecs_service.container : !service.network_configuration[0].assign_public_ip])
    error_message = "No container may have a public address."
  }

  assert {
    condition = alltrue([for task in aws_ecs_task_definition.container :
      contains(jsondecode(task.container_definitions)[0].healthCheck.command, "http://127.0.0.1:8080/healthz")
    ])
    error_message = "Each container needs a health check."
  }

  assert {
    condition = (
      aws_appautoscaling_target.workers.resource_id == "service/orders/worker" && aws_appautoscaling_target.workers.max_capacity == 8 &&
      alltrue([for alarm in aws_cloudwatch_metric_alarm.scaling : alarm.dimensions.QueueName == "orders-files"])
    )
    error_message = "Workers should scale on the queue of files, within the bounds."
  }

  assert {
    condition = toset([for alarm in concat(values(aws_cloudwatch_metric_alarm.backlog), values(aws_cloudwatch_metric_alarm.dead_letters)) :
      alarm.dimensions.QueueName if alarm.alarm_actions == toset(var.alarm_targets)
    ]) == toset(["orders-files", "orders-events", "orders-files-dead", "orders-events-dead"])
    error_message = "Every queue needs an alarm that reaches the targets."
  }
}

# integration/terraform runs the real programs with this run's arguments, and holds their requests to its grants.
run "everything" {
  variables {
    options = {
      infer-column-types              = true
      schema-hints                    = "id BIGINT, amount DECIMAL(12,2)"
      trigger-interval                = "200ms"
      bad-records-path                = "s3://lake/bad"
      schema-location                 = "s3://lake/schemas"
      clean-source                    = "move"
      clean-source-move-destination   = "s3://landing/done"
      clean-source-retention-duration = "1s"
    }
    environment  = { SILT_LOG_LEVEL = "debug" }
    kms_key_arns = ["arn:aws:kms:us-east-1:123456789012:key/lake"]
  }

  assert {
    condition     = contains(flatten(jsondecode(aws_iam_role_policy.container["worker"].policy).Statement[*].Action), "kms:GenerateDataKey") && !contains(flatten(jsondecode(aws_iam_role_policy.container["notifier"].policy).Statement[*].Action), "kms:GenerateDataKey")
    error_message = "Only workers encrypt."
  }
}

run "replace_the_notifications" {
  variables {
    bucket_events = "replace"
    source_url    = "s3://landing/orders/region=eu"
  }

  assert {
    condition     = aws_s3_bucket_notification.created["source"].queue[0].filter_prefix == "orders/region" && length(aws_cloudwatch_event_rule.created) == 0
    error_message = "The bucket should send its events itself, filtered by what escaping leaves alone."
  }

  assert {
    condition     = jsondecode(aws_sqs_queue_policy.events[0].policy).Statement[0].Condition.ArnEquals["aws:SourceArn"] == ["arn:aws:s3:::landing"]
    error_message = "Only the bucket may send events."
  }
}

run "through_sns" {
  variables {
    bucket_events = "sns"
    sns_topic_arn = "arn:aws:sns:us-east-1:123456789012:landing"
  }

  assert {
    condition     = aws_sns_topic_subscription.created[0].endpoint == aws_sqs_queue.queue["events"].arn && jsondecode(aws_sqs_queue_policy.events[0].policy).Statement[0].Condition.ArnEquals["aws:SourceArn"] == [var.sns_topic_arn]
    error_message = "The topic, and only it, should feed the queue of events."
  }
}

run "listing" {
  variables {
    discovery = "listing"
  }

  assert {
    condition     = keys(aws_sqs_queue.queue) == ["files"] && length(aws_cloudwatch_event_rule.created) == 0
    error_message = "Listing needs no events."
  }

  assert {
    condition     = !strcontains(aws_ecs_task_definition.container["notifier"].container_definitions, "--notifications")
    error_message = "The notifier should list."
  }
}

# integration/terraform runs this one too.
run "feeds" {
  variables {
    source_url     = null
    table_url      = null
    pipelines_file = "../pipeline/tests/feeds.yaml"
    environment    = { LANDING = "s3://landing", PARTNER = "s3://partner", LAKE = "s3://lake", SILT_LOG_LEVEL = "debug" }
    options        = { infer-column-types = true, schema-hints = "id BIGINT, amount DECIMAL(12,2)", trigger-interval = "200ms" }
  }

  assert {
    condition     = aws_s3_object.file["pipelines"].bucket == "lake" && aws_s3_object.file["pipelines"].key == "state/orders/pipelines.yaml"
    error_message = "The file belongs in the state's folder."
  }

  assert {
    condition = { for rule in aws_cloudwatch_event_rule.created : jsondecode(rule.event_pattern).detail.bucket.name[0] => jsondecode(rule.event_pattern).detail.object.key } == {
      landing = [{ prefix = "orders/" }], partner = [{ prefix = "dms/" }]
    }
    error_message = "Each source bucket needs a rule for its folders."
  }

  assert {
    condition = (
      toset([for target in aws_cloudwatch_event_target.created : target.rule if target.arn == aws_sqs_queue.queue["events"].arn]) == toset([for rule in aws_cloudwatch_event_rule.created : rule.name]) &&
      length(distinct(values(aws_cloudwatch_event_rule.created)[*].name)) == 2
    )
    error_message = "Both rules should feed the one queue."
  }

  assert {
    condition = toset(flatten([for s in jsondecode(aws_iam_policy.folders["worker-0"].policy).Statement : s.Resource if contains(s.Action, "s3:PutObject")])) == toset([
      for objects in ["lake/bad/*", "lake/ledgers/orders/*", "lake/schemas/*", "lake/shop/*", "lake/tables/orders/*", "landing/done/*", "landing/orders/_silt_delete_check_*"] :
      "arn:aws:s3:::${objects}"
    ])
    error_message = "A worker should write where the file says, and nowhere else."
  }

  assert {
    condition     = flatten(jsondecode(aws_iam_policy.folders["notifier-0"].policy).Statement[*].Action) == ["s3:GetObject"]
    error_message = "The notifier should only read."
  }
}

run "overlapping_notifications" {
  command = plan

  variables {
    source_url     = null
    table_url      = null
    pipelines_file = "../pipeline/tests/overlaps.yaml"
    environment    = {}
    bucket_events  = "replace"
  }

  assert {
    condition     = aws_s3_bucket_notification.created["landing"].queue[*].filter_prefix == tolist(["in/region"])
    error_message = "S3 refuses prefixes that overlap."
  }
}

run "eighty_feeds" {
  command = plan

  variables {
    source_url     = null
    table_url      = null
    pipelines_file = "../pipeline/tests/eighty.yaml"
    environment    = { LANDING = "s3://landing", PARTNER = "s3://partner", LAKE = "s3://lake" }
  }

  assert {
    condition     = alltrue([for policy in aws_iam_policy.folders : length(policy.policy) <= 6144]) && length([for key in keys(aws_iam_policy.folders) : key if startswith(key, "worker")]) <= 10
    error_message = "A role takes ten policies of 6,144 characters."
  }

  assert {
    condition     = length(distinct(flatten([for key, policy in aws_iam_policy.folders : jsondecode(policy.policy).Statement[*].Resource if startswith(key, "worker")]))) == 3 * 80
    error_message = "Each feed needs its source, its delete check and its table."
  }

  assert {
    condition     = jsondecode(aws_cloudwatch_event_rule.created["landing"].event_pattern).detail.object.key == [{ prefix = "feeds/" }]
    error_message = "Eighty filters don't fit a pattern, so their common folder should stand for them."
  }
}

run "glue" {
  variables {
    glue_table = "sales.orders"
    options    = { bad-records-path = "s3://lake/bad", clean-source = "move", clean-source-move-destination = "s3://landing/done", clean-source-retention-duration = "1s", trigger-interval = "200ms" }
  }

  assert {
    condition = alltrue([for policy in aws_iam_role_policy.container :
      flatten([for s in jsondecode(policy.policy).Statement : s.Resource if contains(s.Action, "glue:GetTable")]) ==
      [for name in ["catalog", "database/sales", "table/sales/orders"] : "arn:aws:glue:us-east-1:123456789012:${name}"]
    ])
    error_message = "Each container should reach the one table in Glue."
  }

  assert {
    condition     = length(regexall("glue:(Create|Update|Delete)", aws_iam_role_policy.container["notifier"].policy)) == 0
    error_message = "The notifier should only read Glue."
  }
}

run "glue_feeds" {
  variables {
    source_url     = null
    table_url      = null
    pipelines_file = "../pipeline/tests/named.yaml"
    options        = { trigger-interval = "200ms" }
  }

  assert {
    condition = jsondecode(aws_iam_policy.glue["worker-glue-0"].policy).Statement[0].Resource == [
      for name in ["catalog", "database/sales", "table/sales/orders", "database/shop", "table/shop/*_*"] : "arn:aws:glue:us-east-1:123456789012:${name}"
    ]
    error_message = "Workers should reach the file's tables in Glue, and no others."
  }

  assert {
    condition     = strcontains(aws_iam_policy.folders["worker-0"].policy, "lake/tables/sales.orders/*") && !strcontains(aws_iam_policy.folders["worker-0"].policy, "lake/tables/*")
    error_message = "An inherited table-location should be granted table by table."
  }
}

run "iceberg" {
  variables {
    options = { table-format = "iceberg", bad-records-path = "s3://lake/bad", clean-source = "move", clean-source-move-destination = "s3://landing/done", clean-source-retention-duration = "1s", trigger-interval = "200ms" }
  }

  assert {
    condition     = !strcontains(aws_iam_role_policy.container["worker"].policy, "glue:") && length(aws_iam_policy.glue) == 0
    error_message = "Without a catalog, nothing should be granted in Glue."
  }
}

run "glue_table_is_a_name" {
  command = plan

  variables {
    glue_table = "sales.*"
  }

  expect_failures = [var.glue_table]
}
