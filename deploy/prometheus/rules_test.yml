# promtool test rules rules_test.yml
rule_files:
  - rules.yml
evaluation_interval: 1m

tests:
  - name: a job's energy is summed over devices and nodes, and expires with its last node
    interval: 1m
    input_series:
      - series: joules_device_energy_joules_total{instance="a", device="GPU 0", source="measured"}
        values: 0+6000x40
      - series: joules_device_energy_joules_total{instance="a", device="CPU (estimated)", source="estimated"}
        values: 0+60x40
      - series: joules_device_energy_joules_total{instance="b", device="GPU 0", source="measured"}
        values: 0+12000x40
      - series: joules_job_energy_joules_total{instance="a", device="GPU 0", job_kind="slurm", job_id="7"}
        values: 100+100x30 stale
      - series: joules_job_energy_joules_total{instance="a", device="CPU (estimated)", job_kind="slurm", job_id="7"}
        values: 1+1x30 stale
      - series: joules_job_energy_joules_total{instance="b", device="GPU 0", job_kind="slurm", job_id="7"}
        values: 1000 2000 3000 stale
      - series: joules_job_energy_joules_total{instance="b", device="GPU 0", job_kind="process", job_id="7"}
        values: 5x40
    promql_expr_test:
      - expr: job_id:joules_job_energy_joules:sum
        eval_time: 1m
        exp_samples:
          - labels: job_id:joules_job_energy_joules:sum{job_kind="slurm", job_id="7", source="measured"}
            value: 2200
          - labels: job_id:joules_job_energy_joules:sum{job_kind="slurm", job_id="7", source="estimated"}
            value: 2
      - expr: job_id:joules_job_energy_joules:sum{source="measured"}
        eval_time: 30m
        exp_samples:
          - labels: job_id:joules_job_energy_joules:sum{job_kind="slurm", job_id="7", source="measured"}
            value: 6100
      - expr: '{__name__=~".*job_id:joules_job_energy_joules:sum"}'
        eval_time: 32m
        exp_samples: []
      - expr: instance:joules_device_energy_joules:rate5m{instance="b"}
        eval_time: 10m
        exp_samples:
          - labels: instance:joules_device_energy_joules:rate5m{instance="b", source="measured"}
            value: 200

  - name: a meter that stays silent alerts, and one that pauses does not
    interval: 1m
    input_series:
      - series: joules_device_reading_age_seconds{instance="a", device="GPU 0"}
        values: 1 1+60x10
      - series: joules_device_reading_age_seconds{instance="a", device="GPU 1"}
        values: 1 1 1 1 40 1
    alert_rule_test:
      - alertname: JoulemarkMeterStale
        eval_time: 3m
      - alertname: JoulemarkMeterStale
        eval_time: 4m
        exp_alerts:
          - exp_labels: {severity: warning, instance: a, device: GPU 0}
            exp_annotations:
              summary: GPU 0 on a gives no readings
              description: Its energy is missing from the totals. Run joulemark doctor on that node.

  - name: low coverage alerts for running jobs only
    interval: 1m
    input_series:
      - series: joules_job_coverage_ratio{instance="a", job_kind="slurm", job_id="1"}
        values: 0.9x10
      - series: joules_job_running{instance="a", job_kind="slurm", job_id="1"}
        values: 1x10
      - series: joules_job_coverage_ratio{instance="a", job_kind="slurm", job_id="2"}
        values: 0.9x10
      - series: joules_job_running{instance="a", job_kind="slurm", job_id="2"}
        values: 0x10
      - series: joules_job_coverage_ratio{instance="a", job_kind="slurm", job_id="3"}
        values: 0.95x10
      - series: joules_job_running{instance="a", job_kind="slurm", job_id="3"}
        values: 1x10
    alert_rule_test:
      - alertname: JoulemarkLowCoverage
        eval_time: 6m
        exp_alerts:
          - exp_labels: {severity: warning, instance: a, job_kind: slurm, job_id: "1"}
            exp_annotations:
              summary: Job 1 on a was sampled on time for only 90% of its run
              description: The split between jobs is uncertain. Look for an overloaded node or a slow driver.

  - name: an agent that is down alerts, and another exporter does not
    interval: 1m
    input_series:
      - series: up{job="joulemark", instance="a"}
        values: 0x10
      - series: up{job="joulemark", instance="b"}
        values: 1x10
      - series: up{job="node", instance="b"}
        values: 0x10
    alert_rule_test:
      - alertname: JoulemarkAgentDown
        eval_time: 6m
        exp_alerts:
          - exp_labels: {severity: warning, job: joulemark, instance: a}
            exp_annotations:
              summary: The agent on a does not answer
              description: Jobs on that node are missing from the totals.
