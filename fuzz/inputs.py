"""Valid inputs of each kind, and damage to do to them."""

import json
import struct

SPLINTERS = [
    *(bytes([byte]) for byte in b"{}[]\",:\\ \n\r\t-+.eE019<>/&;='#!?\0\x0c\x1a\x7f\x80\xc3\xff"),
    *(
        b'},{ "},{" \\u0041 \\ud800 \\" \\\\ NaN -Infinity null true 1e999 1e-999 -0 00 .5 1.0'
    ).split(),
    *(
        b"18446744073709551616 4294967295 \xef\xbb\xbf \xe4\xba\xba &amp; &#x41; <![CDATA[ "
        b"]]> <!-- --> </"
    ).split(),
]


def mutated(rng, text):
    data = bytearray(text)
    for _ in range(rng.choice([0, 1, 1, 1, 2, 5])):
        at, other = (rng.randrange(len(data) + 1) for _ in range(2))
        piece = rng.choice(
            [
                b"",
                rng.choice(SPLINTERS),
                rng.choice(SPLINTERS),
                data[other : other + rng.randrange(40)],
            ]
        )
        data[at : at + rng.choice([0, 0, 1, 1, 3, 20, len(data) * (rng.random() < 0.2)])] = piece
    return bytes(data)


def number(rng):
    value = rng.uniform(-50, 700) * 10 ** rng.choice([0, 0, 0, -2, -4, -7, 4, 18])
    single = struct.unpack("f", struct.pack("f", value))[0]
    return rng.choice([value, single, int(value), round(value, rng.randrange(12))])


def anything(rng, depth=0):
    if depth < 3 and rng.random() < 0.4:
        members = [anything(rng, depth + 1) for _ in range(rng.randrange(4))]
        return rng.choice([members, {f"k{n}": member for n, member in enumerate(members)}])
    return rng.choice([None, True, number(rng), float("nan"), '"},{"', "人\\\n", {}])


def key(rng):
    return (
        rng.choice([1, 2, 12345678, -7, 2**63, 2**70, 3.0, "a", "é"])
        if rng.random() < 0.3
        else rng.randrange(9)
    )


def annotation(rng):
    record = {"image_id": key(rng), "category_id": key(rng), "score": number(rng)}
    optional = {
        "bbox": [number(rng) for _ in range(4)],
        "area": number(rng),
        "id": key(rng),
        "iscrowd": rng.choice([0, 1, True, None]),
        "keypoints": [number(rng) for _ in range(6)],
        "segmentation": rng.choice(
            [
                [[number(rng) for _ in range(6)]],
                [number(rng) for _ in range(6)],
                {"size": [2, 3], "counts": rng.choice(["1\\2", [1, 5]])},
            ]
        ),
        "note": anything(rng),
    }
    fields = [*record.items(), *(pair for pair in optional.items() if rng.random() < 0.5)]
    return dict(rng.sample(fields, len(fields)))


def json_text(rng):
    """The text, and whether it has a record on each line."""
    records, layout = [annotation(rng) for _ in range(rng.randrange(9))], rng.randrange(3)
    style = {
        "ensure_ascii": rng.random() < 0.5,
        "separators": rng.choice([None, (",", ":"), (" , ", " : ")]),
    }
    if layout == 0:
        return "".join(json.dumps(record, **style) + "\n" for record in records).encode(), True
    parts = {
        "annotations": records,
        "images": [{"id": n, "width": number(rng), "file_name": "é"} for n in range(3)],
        "info": anything(rng),
        "licenses": [{}, {"a": [{}, {}]}],
    }
    whole = records if layout == 1 else dict(rng.sample(list(parts.items()), len(parts)))
    return json.dumps(whole, indent=rng.choice([None, None, 1]), **style).encode(), False


def text_lines(rng):
    separator, end = rng.choice([" ", " ", "\t", ",", "; "]), rng.choice(["\n", "\r\n"])
    rows = [
        [rng.choice(["3", "cat", "人"]), *(str(number(rng)) for _ in range(rng.choice([4, 5, 8])))]
        for _ in range(rng.randrange(5))
    ]
    return "".join(separator.join(row) + end for row in rows).encode()


def xml_text(rng):
    def one():
        name = rng.choice(["cat", "a &amp; b", "<![CDATA[<x>]]>", "&#20154;", " 人 "])
        box = rng.choice(
            [f"<box><x>{number(rng)}</x></box>", f'<box x="{number(rng)}"/>', "<box><x/></box>", ""]
        )
        return f"<object><name>{name}</name><!-- c -->{box}<part><name>no</name></part></object>\n"

    return (
        '<?xml version="1.0"?>\n<root a="1">'
        f"{''.join(one() for _ in range(rng.randrange(4)))}</root>"
    ).encode()
