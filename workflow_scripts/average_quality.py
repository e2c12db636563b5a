from launcher import run

from speechmill.evaluation.averages import average_quality

if __name__ == "__main__":
    run(average_quality)
