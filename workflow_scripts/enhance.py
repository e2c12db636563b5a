from launcher import run

from speechmill.evaluation.enhance import enhance_shard

if __name__ == "__main__":
    run(enhance_shard)
