groups:
  - name: joulemark-recording
    rules:
      # A job's energy on each node. A node that has finished its part, or misses a scrape, keeps its
      # last figure for as long as any other node shows the job.
      - record: instance_job_id:joules_job_energy_joules:sum
        expr: |
          sum by (instance, job_kind, job_id, source) (
              joules_job_energy_joules_total{job_kind=~"slurm|kubernetes"}
            * on (instance, device) group_left (source)
              group by (instance, device, source) (joules_device_energy_joules_total)
          )
          or on (instance, job_kind, job_id, source) (
              instance_job_id:joules_job_energy_joules:sum
            and on (job_kind, job_id)
              joules_job_energy_joules_total
          )
      # Other kinds of job have ids that mean something on one node only.
      - record: job_id:joules_job_energy_joules:sum
        expr: sum by (job_kind, job_id, source) (instance_job_id:joules_job_energy_joules:sum)
      - record: instance:joules_device_energy_joules:rate5m
        expr: sum by (instance, source) (rate(joules_device_energy_joules_total[5m]))

  - name: joulemark-alerts
    rules:
      - alert: JoulemarkMeterStale
        expr: joules_device_reading_age_seconds > 30
        for: 2m
        labels:
          severity: warning
        annotations:
          summary: "{{ $labels.device }} on {{ $labels.instance }} gives no readings"
          description: Its energy is missing from the totals. Run joulemark doctor on that node.
      - alert: JoulemarkLowCoverage
        expr: joules_job_coverage_ratio < 0.95 and on (instance, job_kind, job_id) joules_job_running == 1
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: "Job {{ $labels.job_id }} on {{ $labels.instance }} was sampled on time for only {{ $value | humanizePercentage }} of its run"
          description: The split between jobs is uncertain. Look for an overloaded node or a slow driver.
      - alert: JoulemarkAgentDown
        expr: up{job="joulemark"} == 0
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: "The agent on {{ $labels.instance }} does not answer"
          description: Jobs on that node are missing from the totals.
