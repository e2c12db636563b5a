from launcher import run

from speechmill.prepare.split import write_split

if __name__ == "__main__":
    run(write_split)
