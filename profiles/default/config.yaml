# Snakemake applies this to every run of the workflow.
rerun-incomplete: true
scheduler: greedy # the default solves an integer program, in a new process, for each choice
scheduler-subsample: 40 # weighing every waiting job at every choice would take quadratic time
