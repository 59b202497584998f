# A message that waits is one that no worker had room for.

locals {
  scaling = {
    out = { change = 1, comparison = "GreaterThanOrEqualToThreshold", minutes = 2 }
    in  = { change = -1, comparison = "LessThanThreshold", minutes = 15 }
  }
}

resource "aws_appautoscaling_target" "workers" {
  service_namespace  = "ecs"
  scalable_dimension = "ecs:service:DesiredCount"
  resource_id        = "service/${aws_ecs_cluster.this.name}/${aws_ecs_service.container["worker"].name}"
  min_capacity       = module.pipeline.replicas.worker.min
  max_capacity       = module.pipeline.replicas.worker.max
  tags               = var.tags
}

resource "aws_appautoscaling_policy" "workers" {
  for_each = local.scaling

  name               = "${var.name}-scale-${each.key}"
  policy_type        = "StepScaling"
  service_namespace  = aws_appautoscaling_target.workers.service_namespace
  scalable_dimension = aws_appautoscaling_target.workers.scalable_dimension
  resource_id        = aws_appautoscaling_target.workers.resource_id

  step_scaling_policy_configuration {
    adjustment_type = "ChangeInCapacity"
    cooldown        = 60

    step_adjustment {
      scaling_adjustment          = each.value.change
      metric_interval_lower_bound = each.value.change > 0 ? 0 : null
      metric_interval_upper_bound = each.value.change > 0 ? null : 0
    }
  }
}

resource "aws_cloudwatch_metric_alarm" "scaling" {
  for_each = local.scaling

  alarm_name          = "${var.name}-scale-${each.key}"
  alarm_description   = "Scales Silt's workers ${each.key}. It needs no attention."
  namespace           = "AWS/SQS"
  metric_name         = "ApproximateNumberOfMessagesVisible"
  dimensions          = { QueueName = aws_sqs_queue.queue["files"].name }
  statistic           = "Average"
  period              = 60
  evaluation_periods  = each.value.minutes
  comparison_operator = each.value.comparison
  threshold           = 5
  treat_missing_data  = each.value.change > 0 ? "notBreaching" : "breaching" # An idle queue reports nothing.
  alarm_actions       = [aws_appautoscaling_policy.workers[each.key].arn]
  tags                = var.tags
}
