output "runway_fleet" {
  value     = data.external.runway_guards.result.record
  sensitive = true
}
