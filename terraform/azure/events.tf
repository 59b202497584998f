locals {
  notified     = var.discovery == "notifications" ? 1 : 0
  source_id    = local.account_ids[local.source.account]
  source_group = split("/", local.source_id)[4]

  topic_name     = one(concat(azurerm_eventgrid_system_topic.source[*].name, data.azurerm_eventgrid_system_topic.source[*].name))
  topic_identity = one(concat(azurerm_eventgrid_system_topic.source[*].identity, data.azurerm_eventgrid_system_topic.source[*].identity))
}

# A system topic lives in its account's resource group and region.
data "azurerm_resources" "source" {
  count = var.system_topic == null ? local.notified : 0

  type                = "Microsoft.Storage/storageAccounts"
  name                = local.source.account
  resource_group_name = local.source_group
}

resource "azurerm_eventgrid_system_topic" "source" {
  count = var.system_topic == null ? local.notified : 0

  name                = "${local.source.account}-events"
  resource_group_name = local.source_group
  location            = one(data.azurerm_resources.source[0].resources[*].location)
  source_resource_id  = local.source_id
  topic_type          = "Microsoft.Storage.StorageAccounts"
  tags                = var.tags

  identity {
    type = "SystemAssigned"
  }
}

data "azurerm_eventgrid_system_topic" "source" {
  count = var.system_topic == null ? 0 : local.notified

  name                = var.system_topic
  resource_group_name = local.source_group
}

# Event Grid checks its rights on the account, not on the queue.
resource "azurerm_role_assignment" "send_events" {
  count = local.notified

  scope                = azurerm_storage_account.queues.id
  role_definition_name = "Storage Queue Data Message Sender"
  principal_id         = local.topic_identity[0].principal_id
  principal_type       = "ServicePrincipal"
}

resource "azurerm_eventgrid_system_topic_event_subscription" "created" {
  count = local.notified

  name                = "${var.name}-created"
  system_topic        = local.topic_name
  resource_group_name = local.source_group

  # Spark and Data Factory publish a file by renaming it. Accounts without a hierarchical namespace send no renames.
  included_event_types = [
    "Microsoft.Storage.BlobCreated",
    "Microsoft.Storage.BlobRenamed",
    "Microsoft.Storage.DirectoryRenamed",
  ]

  subject_filter {
    subject_begins_with = "/blobServices/default/containers/${local.source.bucket}/blobs/${local.source.prefix}"
    case_sensitive      = true
  }

  storage_queue_endpoint {
    storage_account_id = azurerm_storage_account.queues.id
    queue_name         = azurerm_storage_queue.queue["events"].name
  }

  delivery_identity {
    type = "SystemAssigned"
  }

  depends_on = [azurerm_role_assignment.send_events]
}
