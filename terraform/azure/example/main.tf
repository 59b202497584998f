terraform {
  required_version = ">= 1.9"

  required_providers {
    azurerm = {
      source  = "hashicorp/azurerm"
      version = "~> 4.74"
    }
  }
}

provider "azurerm" {
  storage_use_azuread = true # The queues' account takes no keys.

  features {}
}

data "azurerm_storage_account" "lake" {
  name                = "examplelake"
  resource_group_name = "data"
}

variable "image" {
  description = "Image built from Silt's Dockerfile."
  type        = string
}

module "orders" {
  source = "./.."

  name       = "orders"
  source_url = "abfss://landing@examplelake.dfs.core.windows.net/orders"
  table_url  = "abfss://lake@examplelake.dfs.core.windows.net/tables/orders"
  state_url  = "abfss://lake@examplelake.dfs.core.windows.net/state/orders"
  image      = var.image

  options = {
    infer-column-types = true
    schema-hints       = "amount DECIMAL(12,2)"
  }

  resource_group_name = "data"
  location            = "westeurope"
  storage_account_ids = [data.azurerm_storage_account.lake.id]
}
