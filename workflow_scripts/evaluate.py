from launcher import run

from speechmill.evaluation.metrics import evaluate

if __name__ == "__main__":
    run(evaluate)
