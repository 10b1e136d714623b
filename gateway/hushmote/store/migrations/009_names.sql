-- Names of nodes, devices and channels get one spelling: `composed` gives Unicode NFC.
UPDATE boards SET node = composed(node) WHERE node != composed(node);
UPDATE OR REPLACE stays SET node = composed(node) WHERE node != composed(node);

UPDATE series SET node = composed(node), channel = composed(channel)
WHERE (node, channel) != (composed(node), composed(channel));
UPDATE calibrations SET node = composed(node), channel = composed(channel)
WHERE (node, channel) != (composed(node), composed(channel));
UPDATE events SET node = composed(node), channel = composed(channel)
WHERE (node, channel) != (composed(node), composed(channel));
UPDATE alerts SET node = composed(node), channel = composed(channel)
WHERE (node, channel) != (composed(node), composed(channel));
UPDATE crossings SET node = composed(node), channel = composed(channel)
WHERE (node, channel) != (composed(node), composed(channel));

UPDATE OR REPLACE decisions SET one = min(composed(one), composed(other)), other = max(composed(one), composed(other));
UPDATE OR REPLACE descriptions SET node = composed(node),
    plausible = (SELECT json_group_object(composed(key), json(value)) FROM json_each(plausible));
UPDATE devices SET name = composed(name),
    channels = (SELECT json_group_object(composed(key), json(value)) FROM json_each(channels));
