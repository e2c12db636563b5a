from launcher import run

from speechmill.evaluation.predict import predict

if __name__ == "__main__":
    run(predict)
