from launcher import run

from speechmill.prepare.waveforms import store_waveforms

if __name__ == "__main__":
    run(store_waveforms)
