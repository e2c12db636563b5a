# For every rule that needs no network. Versions are those of pins.txt.
channels:
  - conda-forge
dependencies:
  - python=3.14
  - pip
  - pip:
      - annotated-types==0.9.0
      - av==19.2.0
      - isal==1.9.1
      - jinja2==3.1.6
      - librosa==1.1.0
      - lmdb==3.1.0
      - matplotlib==3.11.2
      - numba==0.68.1
      - numpy==2.5.5
      - onnxruntime==1.32.0
      - pesq==0.0.4
      - pillow==13.1.0
      - protobuf==7.37.1
      - pyarrow==27.0.0
      - pystoi==0.4.1
      - pyyaml==6.0.5
      - scipy==1.18.1
      - speechmos==0.0.1.1
      - xxhash==4.1.0
