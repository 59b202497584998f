output "queues" {
  description = "URL of the queue of files, and of the queue of events if there is one."
  value       = local.queue_urls
}

output "dead_letter_queues" {
  description = "Where each queue's dead letters go."
  value       = { for name, queue in azurerm_storage_queue.dead : name => "${azurerm_storage_account.queues.primary_queue_endpoint}${queue.name}" }
}

output "identities" {
  description = "Principal ID of the notifier and of the worker, for further grants."
  value       = { for name, identity in azurerm_user_assigned_identity.container : name => identity.principal_id }
}
