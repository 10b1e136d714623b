"""Invented readings in the layouts of loggers' and platforms' exports.

Every channel reads 4.5 at 10:00 UTC on 14 May 2026, and 6 ten minutes later.
"""

from typing import NamedTuple


class Export(NamedTuple):
    text: str
    units: dict[str, str]  # of each channel
    timezone: str | None = None  # if the file states none
    node: str = "site"


EXPORTS = {
    "hoboware": Export(
        '"Plot Title: cellar"\n"#","Date Time, GMT-05:00","Temp, °F (LGR S/N: 1234567, SEN S/N: 1234567)",'
        '"Intensity, lum/ft² (LGR S/N: 1234567, SEN S/N: 1234567)","Coupler Detached (LGR S/N: 1234567)",'
        '"Bad Battery (LGR S/N: 1234567)","End Of File (LGR S/N: 1234567)"\n'
        "1,05/14/26 05:00:00 AM,4.500,4.5,Logged,,\n2,05/14/26 05:04:11 AM,,,,Logged,\n"
        "3,05/14/26 05:10:00 AM,6.000,6.0,,,\n4,05/14/26 05:12:30 AM, , ,,,Logged\n",
        {"Temp": "°F", "Intensity": "lum/ft²"},
    ),
    "hoboware with two probes, in German": Export(
        '"Anz.";"Datum Zeit, GMT+02:00";"Temp., °C (LGR S/N: 1234567, SEN S/N: 1234567, LBL: oben)";'
        '"Temp., °C (LGR S/N: 1234567, SEN S/N: 1234567, LBL: unten)";"Dateiende (LGR S/N: 1234567)"\n'
        "1;14.05.2026 12:00:00;4,5;4,5;\n2;14.05.2026 12:10:00;6,0;6,0;\n"
        "3;14.05.2026 12:11:00;;;Protokolliert\n",
        {"Temp. oben": "°C", "Temp. unten": "°C"},
    ),
    "hoboware with the date apart": Export(
        '#,Date,"Time, GMT+01:00","Temp, °C","Temp, °C"\n1,05/14/26,11:00:00,4.5,4.5\n'
        "2,05/14/26,11:10:00,6,6\n",
        {"Temp 1": "°C", "Temp 2": "°C"},
    ),
    "hobomobile": Export(
        'Serial Number:20112233\n"Date Time, GMT -0700","Temp, (*F)","RH, (%)",Host Connect,Button Down,EOF\n'
        "2026-05-14 03:00:00,4.50,4.50, , , \n2026-05-14 03:10:00,6.00,6.00, , , \n"
        "2026-05-14 03:11:09, , ,Logged, ,Logged\n",
        {"Temp": "°F", "RH": "%"},
    ),
    "hoboconnect": Export(
        "#,Date-Time (PST/PDT),Ch: 1 - Temperature   (°C ),Ch: 2 - Light   (lux),Host Connected\n"
        "1,05/14/2026 03:00:00,4.5,4.5,\n2,05/14/2026 03:10:00,6,6,Logged\n",
        {"temperature": "°C", "light": "lx"},
    ),
    "hobolink": Export(
        '"Line#","Date","Temperature (S-THB 2048771:2051190-1), *C, Barn",'
        '"Rain (S-RGB 2048771:2051191-1), mm"\n'
        '1,"05/14/26 12:00:00 +0200",4.5,4.5\n2,"05/14/26 12:10:00 +0200",6,6\n',
        {"temperature": "°C", "Rain": "mm"},
    ),
    "campbell, appended to": Export(
        "".join(
            f'"TOA5","Field","CR300","1234","CR300.Std.10","CPU:met.CR300","{number}","Table1"\n'
            '"TIMESTAMP","RECORD","AirT_Max","AirT_TMx","SlrW","WS_ms","Count","Program"\n'
            '"TS","RN","Deg C","TS","W/m^2","meters/second","unitless",""\n'
            '"","","Max","TMx","Avg","Avg","Tot","Smp"\n'
            f'"2026-05-14 10:{number}0:00",0,{it},"2026-05-14 09:58:00",{it},{it},{it},"met"\n'
            for number, it in enumerate((4.5, 6))
        ),
        {"AirT_Max": "°C", "SlrW": "W/m^2", "WS_ms": "meters/second", "Count": ""},
        "UTC",
    ),
    "tinytag": Export(
        ",Time,1,2,3\nS/N,,555001,555001,555002\nType,,TGU-4500,TGU-4500,TGP-4017\n"
        "Description,,Store,Store,Yard\nProperty,,Temperature,Humidity,Temperature\n"
        "1,14/05/2026 11:00:00,4.500 °C,4.5 %RH,4.500 °C\n2,14/05/2026 11:10:00,6.000 °C,6.0 %RH,6.000 °C\n",
        {"Store Temperature": "°C", "humidity": "%", "Yard Temperature": "°C"},
        "Europe/London",
    ),
    "t&d": Export(
        '"Date/Time","Date/Time","No.1","No.2"\n"Date/Time","Date/Time","Fridge","Damp"\n"","","C","%"\n'
        '"2026-05-14 10:00:00","46156.4166666667","4.5","4.5"\n'
        '"2026-05-14 10:10:00","46156.4236111111","6","6"\n',
        {"Fridge": "°C", "Damp": "%"},
        "UTC",
    ),
    "testo": Export(
        "Instrument name: testo 174H;;;\nStart time: 14.05.2026 12:00:00;;Minimum;Maximum\n"
        "End time: 14.05.2026 12:10:00;Store [°C];4,50;6,00\n\nNr.;Datum/Uhrzeit;Store[°C];Store[%rF]\n"
        "1;14.05.2026 12:00:00;4,5;4,5\n2;14.05.2026 12:10:00;6,0;6,0\n",
        {"Store[°C]": "°C", "Store[%rF]": "%"},
        "Europe/Berlin",
    ),
    "elitech": Export(
        "Model,RC-4HC\nTime Zone,UTC +08:00\nFirst Reading,2026-05-14 18:00:00\nMaximum,6.0°C\n\n"
        "No.,Time,Temperature°C,Humidity%\n1,2026-05-14 18:00:00,4.5,4.5\n2,2026-05-14 18:10:00,6.0,6.0\n",
        {"temperature": "°C", "humidity": "%"},
    ),
    "logtag": Export(
        "Index,Date,Elapsed Time,Time,Readings (°C),Type\n1,5/14/2026,00:00:00,10:00:00 AM,4.5,Start\n"
        "2,5/14/2026,00:10:00,10:10:00 AM,6.0,\n3,5/14/2026,00:12:00,10:12:00 AM,,Download Mark\n",
        {"Readings": "°C"},
        "UTC",
    ),
    "lascar": Export(
        "Reading,Time,Celsius(°C),Humidity(%rh),Serial Number\n1,14/05/2026 10:00:00,4.5,4.5,010034567\n"
        "2,14/05/2026 10:10:00,6.0,6.0\n",
        {"Celsius": "°C", "humidity": "%"},
        "UTC",
    ),
    "aranet": Export(
        "Time(DD/MM/YYYY h:mm:ss A),Carbon dioxide(ppm),Atmospheric pressure(hPa)\n"
        '"14/05/2026 10:00:00 AM","4,5","4,5"\n"14/05/2026 10:10:00 AM","6","6"\n',
        {"Carbon dioxide": "ppm", "Atmospheric pressure": "hPa"},
        "UTC",
    ),
    "govee": Export(
        "Timestamp for sample frequency every 10 min min, PM2.5(µg/m³), Temperature_Celsius\n"
        "2026-05-14 10:00:00, 4.5, 4.5\n2026-05-14 10:10:00, 6, 6\n",
        {"PM2.5": "µg/m³", "Temperature_Celsius": "°C"},
        "UTC",
    ),
    "shelly": Export(
        "Date/time UTC,Active energy Wh (A),Min V\n2026-05-14 10:00,4.50,4.5\n2026-05-14 10:10,6.00,6.0\n",
        {"Active energy (A)": "Wh", "Min V": "V"},
    ),
    "netatmo": Export(
        'Name;Long;Lat;ModuleName;ModuleType\n"Home";7.13;50.85;;Indoor\n'
        'Timestamp;"Timezone : Europe/Berlin";Noise\n1778752800;"2026/05/14 12:00:00";4.5\n'
        '1778753400;"2026/05/14 12:10:00";6\n',
        {"Noise": ""},
    ),
    "ruuvi": Export(
        'Tag 1A2B\n"Date","ISO8601","Temperature (°C)"\n"2026-05-14 12:00:00",2026-05-14T10:00:00Z,4.5\n'
        '"2026-05-14 12:10:00",2026-05-14T10:10:00Z,6\n',
        {"temperature": "°C"},
    ),
    "sensor.community": Export(
        "sensor_id;sensor_type;location;lat;lon;timestamp;P1\n"
        "77;SDS011;31;48.7;9.2;2026-05-14T10:00:00;4.5\n77;SDS011;31;48.7;9.2;2026-05-14T10:10:00;6\n",
        {"P1": ""},
        "UTC",
        "77",
    ),
    "an empty id": Export(
        "chip_id,sensor_id,timestamp,t\nesp-1,,1778752800,4.5\nesp-1,,1778753400,6\n", {"t": ""}, node="esp-1"
    ),
    "sorted, with the header last": Export(
        "2026-05-14T05:00:00-05:00,1001,4.5\n2026-05-14T05:10:00-05:00,1001,6\ntime_stamp,sensor_index,pm\n",
        {"pm": ""},
        node="1001",
    ),
    "two downloads, in two zones": Export(
        '"#","Date Time, GMT+01:00","Temp, °C"\n1,05/14/26 11:00:00 AM,4.5\n"Plot Title: again"\n'
        '"#","Date Time, GMT+02:00","Temp, °C"\n1,05/14/26 12:10:00 PM,6\n',
        {"Temp": "°C"},
    ),
}
