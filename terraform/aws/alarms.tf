resource "aws_cloudwatch_metric_alarm" "backlog" {
  for_each = aws_sqs_queue.queue

  alarm_name          = "${var.name}-${each.key}-backlog"
  alarm_description   = "A message has waited 15 minutes. Read the logs in ${aws_cloudwatch_log_group.containers.name}, or raise max_workers."
  namespace           = "AWS/SQS"
  metric_name         = "ApproximateAgeOfOldestMessage"
  dimensions          = { QueueName = each.value.name }
  statistic           = "Maximum"
  period              = 300
  evaluation_periods  = 1
  comparison_operator = "GreaterThanThreshold"
  threshold           = 900
  treat_missing_data  = "notBreaching"
  alarm_actions       = var.alarm_targets
  ok_actions          = var.alarm_targets
  tags                = var.tags
}

resource "aws_cloudwatch_metric_alarm" "dead_letters" {
  for_each = aws_sqs_queue.dead

  alarm_name          = "${var.name}-${each.key}-dead-letters"
  alarm_description   = "A message was given up on. Its files load with the next full listing; the logs say what went wrong."
  namespace           = "AWS/SQS"
  metric_name         = "ApproximateNumberOfMessagesVisible"
  dimensions          = { QueueName = each.value.name }
  statistic           = "Maximum"
  period              = 300
  evaluation_periods  = 1
  comparison_operator = "GreaterThanThreshold"
  threshold           = 0
  treat_missing_data  = "notBreaching"
  alarm_actions       = var.alarm_targets
  ok_actions          = var.alarm_targets
  tags                = var.tags
}
