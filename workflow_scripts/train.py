from launcher import run

from speechmill.training.jobs import train_model

if __name__ == "__main__":
    run(train_model)
