locals {
  alarms = {
    backlog = {
      metric        = "oldest_unacked_message_age"
      threshold     = 900
      subscriptions = google_pubsub_subscription.queue
      advice        = "A message has waited 15 minutes. Read the containers' logs, or raise max_workers."
    }
    dead-letters = {
      metric        = "num_undelivered_messages"
      threshold     = 0
      subscriptions = google_pubsub_subscription.dead
      advice        = "A message was given up on. Its files load with the next full listing; the logs say what went wrong."
    }
  }
}

resource "google_monitoring_alert_policy" "alarm" {
  for_each = local.alarms

  project               = var.project
  display_name          = "${var.name}-${each.key}"
  combiner              = "OR"
  notification_channels = var.alarm_targets
  user_labels           = var.tags

  dynamic "conditions" {
    for_each = each.value.subscriptions

    content {
      display_name = conditions.value.name

      condition_threshold {
        filter = join(" AND ", [
          "resource.type = \"pubsub_subscription\"",
          "resource.labels.subscription_id = \"${conditions.value.name}\"",
          "metric.type = \"pubsub.googleapis.com/subscription/${each.value.metric}\"",
        ])
        comparison      = "COMPARISON_GT"
        threshold_value = each.value.threshold
        duration        = "0s"

        aggregations {
          alignment_period   = "300s"
          per_series_aligner = "ALIGN_MAX"
        }
      }
    }
  }

  documentation {
    content = each.value.advice
  }
}
