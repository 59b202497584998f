# Azure counts queued messages once an hour, and only for a whole account.
resource "azurerm_monitor_metric_alert" "backlog" {
  name                = "${var.name}-backlog"
  description         = "Over 1,000 messages are queued. Read the containers' logs, or raise max_workers."
  resource_group_name = var.resource_group_name
  scopes              = [local.queue_service]
  frequency           = "PT15M"
  window_size         = "PT1H"
  tags                = var.tags

  criteria {
    metric_namespace = "Microsoft.Storage/storageAccounts/queueServices"
    metric_name      = "QueueMessageCount"
    aggregation      = "Average"
    operator         = "GreaterThan"
    threshold        = 1000
  }

  dynamic "action" {
    for_each = var.alarm_targets

    content {
      action_group_id = action.value
    }
  }
}

# So dead letters are noticed in the log of writes.
resource "azurerm_monitor_diagnostic_setting" "queues" {
  name                       = "writes"
  target_resource_id         = local.queue_service
  log_analytics_workspace_id = azurerm_log_analytics_workspace.this.id

  enabled_log {
    category = "StorageWrite"
  }
}

resource "azurerm_monitor_scheduled_query_rules_alert_v2" "dead_letters" {
  name                  = "${var.name}-dead-letters"
  description           = "A message was given up on. Its files load with the next full listing; the logs say what went wrong."
  resource_group_name   = var.resource_group_name
  location              = var.location
  scopes                = [azurerm_log_analytics_workspace.this.id]
  evaluation_frequency  = "PT15M"
  window_duration       = "PT15M"
  severity              = 2
  skip_query_validation = true # The table appears with its first row.
  tags                  = var.tags

  criteria {
    query                   = "StorageQueueLogs | where OperationName == 'PutMessage' and Uri contains '-poison/'"
    time_aggregation_method = "Count"
    operator                = "GreaterThan"
    threshold               = 0
  }

  action {
    action_groups = var.alarm_targets
  }
}
