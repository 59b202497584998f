output "queues" {
  description = "Subscription of the queue of files, and of the queue of events if there is one."
  value       = { for name, queue in google_pubsub_subscription.queue : name => queue.id }
}

output "dead_letter_queues" {
  description = "Where each queue's dead letters go."
  value       = { for name, queue in google_pubsub_subscription.dead : name => queue.id }
}

output "identities" {
  description = "Service account of the notifier and of the worker, for further grants."
  value       = { for name, account in google_service_account.container : name => account.email }
}
