"""Pictures as Caffe `Datum` records."""

from google.protobuf import descriptor_pb2, descriptor_pool, message_factory

from speechmill.spectrogram.picture import Pixels
from speechmill.spectrogram.png import decode_png, png_shape

# The message class is built here from its fields, in place of code generated from caffe.proto.
_Field = descriptor_pb2.FieldDescriptorProto
_FIELDS = [
    _Field(name=name, number=number, type=kind, label=_Field.LABEL_OPTIONAL)
    for name, number, kind in [
        ("channels", 1, _Field.TYPE_INT32),
        ("height", 2, _Field.TYPE_INT32),
        ("width", 3, _Field.TYPE_INT32),
        ("data", 4, _Field.TYPE_BYTES),
        ("label", 5, _Field.TYPE_INT32),
        ("encoded", 7, _Field.TYPE_BOOL),
    ]
]
_POOL = descriptor_pool.DescriptorPool()
_POOL.Add(
    descriptor_pb2.FileDescriptorProto(
        name="datum.proto", message_type=[{"name": "Datum", "field": _FIELDS}]
    )
)
Datum = message_factory.GetMessageClass(_POOL.FindMessageTypeByName("Datum"))


def encoded_datum(png: bytes) -> bytes:
    """Return a shard's record, which holds a PNG. It has no label: labels belong to the split."""
    height, width = png_shape(png)
    datum = Datum(channels=1, height=height, width=width, data=png, encoded=True)
    return bytes(datum.SerializeToString())


def raw_datum(pixels: Pixels, label: int) -> bytes:
    """Return a record of uncompressed pixels with their label, for an exported database."""
    height, width = pixels.shape
    datum = Datum(
        channels=1, height=height, width=width, data=pixels.tobytes(), label=label, encoded=False
    )
    return bytes(datum.SerializeToString())


def datum_pixels(record: bytes) -> Pixels:
    """Return the picture in a record that `encoded_datum` made."""
    return decode_png(Datum.FromString(record).data)
