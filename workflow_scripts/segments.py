from launcher import run

from speechmill.prepare.segments import write_segments

if __name__ == "__main__":
    run(write_segments)
