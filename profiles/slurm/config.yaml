# snakemake --profile profiles/slurm --configfile my.yaml

# ---- Your cluster: account, partitions, time limit and GPUs are set here, and nowhere else. ----
default-resources:
  # slurm_account: my_account
  # slurm_partition: cpu
  disk_mb: 0 # jobs need no disk on their node

resources:
  runtime: 720 # the most minutes that one submission asks for; keep it within your partitions' limit

set-resources: # with no GPUs, delete the two `gres` lines
  train_model: &training
    # slurm_partition: gpu
    gres: "gpu:1" # on each node: gpu:4 is four, gpu:a100:1 picks a type; or `gpu: 1` for --gpus
    nodes: 1
  train_enhancer: *training
  predict_clips: &predicting
    # slurm_partition: gpu
    gres: "gpu:1"
    nodes: 1
  embed: *predicting
  opinions: *predicting
  score_start: *predicting
  enhance_clips: *predicting

set-threads: # cores on each node; it takes eight to feed a GPU
  train_model: 8
  train_enhancer: 8
  predict_clips: 8
  enhance_clips: 8
  embed: 2
  opinions: 2
  score_start: 4
  review_clips: 4

jobs: 100 # submitted at once
# ---- The rest rarely needs a change. ----

executor: slurm
slurm-status-command: squeue # sacct hangs without accounting, and after any scancel
retries: 3 # each with more memory and time. Carrying on after a time limit is not one of them
latency-wait: 60
shared-fs-usage: # all but source-cache, which lies in the home folder, where nodes may not write
  [persistence, input-output, software-deployment, software-deployment-cache, sources, storage-local-copies]
local-cores: 2
groups:
  convert: shard
  spectrograms: shard
  pack: shard
  waveforms: decode
  pairs: decode
  noises: decode
  score: score
group-components: # shards in one submission
  shard: 2
  decode: 4
  score: 4
