from launcher import run

from speechmill.prepare.rejected import list_rejected

if __name__ == "__main__":
    run(list_rejected)
