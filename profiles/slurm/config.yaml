# snakemake --profile profiles/slurm --configfile my.yaml

# ---- Your cluster: account, partitions and GPUs are set here, and nowhere else. ----
default-resources:
  # slurm_account: my_account
  # slurm_partition: cpu
  disk_mb: 0 # jobs need no disk on their node

set-resources:
  train_model: &gpu
    # slurm_partition: gpu
    gres: "gpu:1" # gpu:4 trains on four; gpu:a100:1 picks a type; or write `gpu: 1` for --gpus
  train_enhancer: *gpu
  predict_clips: &one_gpu
    # slurm_partition: gpu
    gres: "gpu:1"
  embed: *one_gpu
  enhance_clips: *one_gpu

set-threads: # cores that feed the GPUs: eight for each
  train_model: 8
  train_enhancer: 8
  predict_clips: 8
  embed: 2
  review_clips: 4

jobs: 100 # submitted at once
# ---- The rest rarely needs a change. ----

executor: slurm
slurm-status-command: squeue # sacct hangs without accounting, and after any scancel
retries: 3 # each with more memory and time; training resumes
latency-wait: 60
local-cores: 2
groups:
  convert: shard
  spectrograms: shard
  pack: shard
  waveforms: decode
  pairs: decode
  score: score
group-components: # shards in one submission
  shard: 2
  decode: 4
  score: 4
