from launcher import run

from speechmill.report.page import write_report

if __name__ == "__main__":
    run(write_report)
