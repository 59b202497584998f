# The queues get an account of their own, which takes no keys and whose metrics count them alone.
resource "azurerm_storage_account" "queues" {
  # The name must be unique in all of Azure.
  name = "silt${substr(sha256("${data.azurerm_client_config.current.subscription_id}/${var.resource_group_name}/${var.name}"), 0, 20)}"

  resource_group_name               = var.resource_group_name
  location                          = var.location
  account_tier                      = "Standard"
  account_replication_type          = "LRS"
  queue_encryption_key_type         = "Account"
  infrastructure_encryption_enabled = true
  https_traffic_only_enabled        = true
  min_tls_version                   = "TLS1_2"
  shared_access_key_enabled         = false
  allow_nested_items_to_be_public   = false
  tags                              = var.tags
}

resource "azurerm_storage_queue" "queue" {
  for_each = module.pipeline.receivers

  name               = each.key
  storage_account_id = azurerm_storage_account.queues.id
}

# Storage Queues move no dead letters. Silt does, to the queue of this name.
resource "azurerm_storage_queue" "dead" {
  for_each = module.pipeline.receivers

  name               = "${each.key}-poison"
  storage_account_id = azurerm_storage_account.queues.id
}

locals {
  queue_service = "${azurerm_storage_account.queues.id}/queueServices/default"
  queue_urls    = { for name, queue in azurerm_storage_queue.queue : name => "${azurerm_storage_account.queues.primary_queue_endpoint}${queue.name}" }
}
