terraform {
  required_version = ">= 1.9"

  required_providers {
    azurerm = {
      source  = "hashicorp/azurerm"
      version = "~> 4.74"
    }
  }
}

module "pipeline" {
  source = "../pipeline"

  url_pattern       = "(?:abfss|wasbs)://(?P<bucket>[a-z0-9-]+)@(?P<account>[a-z0-9]+)\\.[a-z0-9.]+"
  url_example       = "abfss://CONTAINER@ACCOUNT.dfs.core.windows.net/PATH"
  source_url        = var.source_url
  table_url         = var.table_url
  state_url         = var.state_url
  options           = var.options
  discovery         = var.discovery
  min_workers       = var.min_workers
  max_workers       = var.max_workers
  worker_memory_mib = var.worker_memory_mib

  queues = {
    publish = local.queue_urls["files"]
    receive = local.queue_urls["files"]
    events  = try(local.queue_urls["events"], null)
  }
}

data "azurerm_client_config" "current" {}

locals {
  source      = module.pipeline.locations.source
  account_ids = { for id in var.storage_account_ids : basename(id) => id }
}
