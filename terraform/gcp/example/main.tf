terraform {
  required_version = ">= 1.9"

  required_providers {
    google = {
      source  = "hashicorp/google"
      version = "~> 7.33"
    }
  }
}

provider "google" {
  project = var.project
}

variable "image" {
  description = "Image built from Silt's Dockerfile."
  type        = string
}

variable "project" {
  description = "Project in which the pipeline runs."
  type        = string
}

module "orders" {
  source = "./.."

  name       = "orders"
  source_url = "gs://example-landing/orders"
  table_url  = "gs://example-lake/tables/orders"
  state_url  = "gs://example-lake/state/orders"
  image      = var.image

  options = {
    infer-column-types = true
    schema-hints       = "amount DECIMAL(12,2)"
  }

  project = var.project
  region  = "europe-west1"
}
