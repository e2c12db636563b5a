from launcher import run

from speechmill.training.enhancement import train_enhancer

if __name__ == "__main__":
    run(train_enhancer)
