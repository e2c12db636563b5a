from launcher import run

from speechmill.evaluation.score import score_shard

if __name__ == "__main__":
    run(score_shard)
