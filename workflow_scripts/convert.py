from launcher import run

from speechmill.prepare.convert import convert_shard

if __name__ == "__main__":
    run(convert_shard)
