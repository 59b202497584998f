resource "aws_sqs_queue" "queue" {
  for_each = module.pipeline.receivers

  name                      = "${var.name}-${each.key}"
  message_retention_seconds = 4 * 24 * 3600
  sqs_managed_sse_enabled   = true
  redrive_policy            = jsonencode({ deadLetterTargetArn = aws_sqs_queue.dead[each.key].arn, maxReceiveCount = 20 })
  tags                      = var.tags
}

resource "aws_sqs_queue" "dead" {
  for_each = module.pipeline.receivers

  name                      = "${var.name}-${each.key}-dead"
  message_retention_seconds = 14 * 24 * 3600
  sqs_managed_sse_enabled   = true
  tags                      = var.tags
}
