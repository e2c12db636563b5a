from launcher import run

from speechmill.evaluation.averages import tabulate_quality

if __name__ == "__main__":
    run(tabulate_quality)
