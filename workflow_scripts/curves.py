from launcher import run

from speechmill.report.curves import plot_curves

if __name__ == "__main__":
    run(plot_curves)
