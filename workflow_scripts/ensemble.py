from launcher import run

from speechmill.evaluation.ensemble import combine

if __name__ == "__main__":
    run(combine)
