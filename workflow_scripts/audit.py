from launcher import run

from speechmill.prepare.audit import write_audit

if __name__ == "__main__":
    run(write_audit)
