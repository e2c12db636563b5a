from launcher import run

from speechmill.prepare.pairs import store_pairs

if __name__ == "__main__":
    run(store_pairs)
