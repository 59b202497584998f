output "queues" {
  description = "URL of the queue of files, and of the queue of events if there is one."
  value       = { for name, queue in aws_sqs_queue.queue : name => queue.url }
}

output "dead_letter_queues" {
  description = "Where each queue's dead letters go."
  value       = { for name, queue in aws_sqs_queue.dead : name => queue.url }
}

output "identities" {
  description = "Role ARN of the notifier and of the worker, for further grants."
  value       = { for name, role in aws_iam_role.container : name => role.arn }
}

output "security_group_id" {
  description = "The containers' security group, for letting a collector reach them or them a collector."
  value       = aws_security_group.containers.id
}
