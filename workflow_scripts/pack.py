from launcher import run

from speechmill.prepare.pack import pack_shard

if __name__ == "__main__":
    run(pack_shard)
