# For training and prediction. Versions are those of pins.txt.
channels:
  - conda-forge
dependencies:
  - python=3.14
  - pip
  - pip:
      - annotated-types==0.9.0
      - huggingface-hub==2.9.0
      - isal==1.9.1
      - librosa==1.1.0
      - lmdb==3.1.0
      - numba==0.68.1
      - numpy==2.5.5
      - onnx==1.24.0
      - onnxruntime==1.32.0
      - pillow==13.1.0
      - protobuf==7.37.1
      - safetensors==0.8.0
      - torch==2.16.0
      - xxhash==4.1.0
