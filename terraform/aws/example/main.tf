terraform {
  required_version = ">= 1.9"

  required_providers {
    aws = {
      source  = "hashicorp/aws"
      version = "~> 6.46"
    }
  }
}

provider "aws" {
  region = "eu-west-1"
}

variable "image" {
  description = "Image built from Silt's Dockerfile."
  type        = string
}

variable "vpc_id" {
  description = "VPC in which the containers run."
  type        = string
}

variable "subnet_ids" {
  description = "Private subnets of that VPC."
  type        = list(string)
}

module "orders" {
  source = "./.."

  name       = "orders"
  source_url = "s3://example-landing/orders"
  table_url  = "s3://example-lake/tables/orders"
  state_url  = "s3://example-lake/state/orders"
  image      = var.image

  options = {
    infer-column-types = true
    schema-hints       = "amount DECIMAL(12,2)"
  }

  vpc_id     = var.vpc_id
  subnet_ids = var.subnet_ids
}
