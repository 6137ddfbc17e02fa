global:
  scrape_interval: 15s
  evaluation_interval: 15s

rule_files:
  - rules.yml

scrape_configs:
  - job_name: joulemark
    # For agents that were given a token:
    # authorization:
    #   credentials_file: /etc/prometheus/joulemark.token
    static_configs:
      - targets: ["node1:9877", "node2:9877"]
