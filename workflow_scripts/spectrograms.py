from launcher import run

from speechmill.prepare.spectrograms import draw_shard

if __name__ == "__main__":
    run(draw_shard)
