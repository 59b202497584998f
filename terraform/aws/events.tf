# A bucket has one notification configuration, and writing it replaces all of it. So
# the bucket is left alone unless bucket_events is "replace".

locals {
  route = var.discovery == "notifications" ? var.bucket_events : "none"

  # Events carry escaped keys, so the filter stops before any character that escaping changes.
  event_prefix = regex("^[A-Za-z0-9/._-]*", local.source.prefix)

  senders = {
    eventbridge = { service = "events.amazonaws.com", arn = one(aws_cloudwatch_event_rule.created[*].arn) }
    sns         = { service = "sns.amazonaws.com", arn = var.sns_topic_arn }
    replace     = { service = "s3.amazonaws.com", arn = local.bucket_arns.source }
  }
}

resource "aws_sqs_queue_policy" "events" {
  count = local.route == "none" ? 0 : 1

  queue_url = aws_sqs_queue.queue["events"].url
  policy = jsonencode({
    Version = "2012-10-17"
    Statement = [{
      Effect    = "Allow"
      Principal = { Service = local.senders[local.route].service }
      Action    = "sqs:SendMessage"
      Resource  = aws_sqs_queue.queue["events"].arn
      Condition = { ArnEquals = { "aws:SourceArn" = local.senders[local.route].arn } }
    }]
  })
}

resource "aws_cloudwatch_event_rule" "created" {
  count = local.route == "eventbridge" ? 1 : 0

  name = "${var.name}-created"
  event_pattern = jsonencode({
    source      = ["aws.s3"]
    detail-type = ["Object Created"]
    detail = merge(
      { bucket = { name = [local.source.bucket] } },
      local.event_prefix == "" ? {} : { object = { key = [{ prefix = local.event_prefix }] } },
    )
  })
  tags = var.tags
}

resource "aws_cloudwatch_event_target" "created" {
  count = local.route == "eventbridge" ? 1 : 0

  rule = aws_cloudwatch_event_rule.created[0].name
  arn  = aws_sqs_queue.queue["events"].arn

  depends_on = [aws_sqs_queue_policy.events]
}

resource "aws_sns_topic_subscription" "created" {
  count = local.route == "sns" ? 1 : 0

  topic_arn = var.sns_topic_arn
  protocol  = "sqs"
  endpoint  = aws_sqs_queue.queue["events"].arn

  depends_on = [aws_sqs_queue_policy.events]
}

resource "aws_s3_bucket_notification" "created" {
  count = local.route == "replace" ? 1 : 0

  bucket = local.source.bucket

  queue {
    queue_arn     = aws_sqs_queue.queue["events"].arn
    events        = ["s3:ObjectCreated:*"]
    filter_prefix = local.event_prefix
  }

  # S3 sends a test event at once, and refuses the configuration if it may not.
  depends_on = [aws_sqs_queue_policy.events]
}
