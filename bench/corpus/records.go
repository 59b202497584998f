package corpus

import (
	"bytes"
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"
)

const isoMillis = "2006-01-02T15:04:05.000Z"

var (
	eventTypes = strings.Fields("page_view click scroll search add_to_cart login checkout purchase logout error")
	devices    = strings.Fields("android ios desktop tablet tv")
	statuses   = strings.Fields("200 200 200 200 304 302 404 401 500 503")
	referrers  = []string{
		"null", `"https://search.example.org/"`, `"https://shop.example.com/"`, `"https://social.example.net/feed"`,
		`"newsletter \"spring\""`, `"https://news.example.org/caf\u00e9"`,
	}
)

func event(line []byte, r random, n int) []byte { return appendEvent(line, r, n, "") }

func misfitEvent(line []byte, r random, n int) []byte { return appendEvent(line, r, n, `"`) }

func appendEvent(line []byte, r random, n int, durationQuote string) []byte {
	user := r.skewed(2_000_000)
	amount := "null"
	if r.chance(0.3) {
		amount = strconv.FormatFloat(r.around(30), 'f', 2, 64)
	}
	return fmt.Appendf(line, `{"event_id":"%s","ts":"%s","user_id":%d,"event_type":"%s","url":"https://shop.example.com/%s/%s-%d",`+
		`"referrer":%s,"country":"%s","device":"%s","status":%s,"duration_ms":%s%d%s,"amount":%s,"is_bot":%t}`,
		r.uuid(), r.moment(n, 40*time.Millisecond).Format(isoMillis), scatter(user), r.pick(eventTypes),
		r.pick(words), r.pick(words), r.skewed(50_000), r.pick(referrers), r.pick(countries), r.pick(devices), r.pick(statuses),
		durationQuote, int(r.around(180)), durationQuote, amount, r.chance(0.04))
}

func shuffledEvent(line []byte, r random, n int) []byte {
	ordered := event(nil, r, n)
	fields := bytes.Split(ordered[1:len(ordered)-1], []byte(",")) // No value of an event holds a comma.
	r.Shuffle(len(fields), func(i, j int) { fields[i], fields[j] = fields[j], fields[i] })
	return fmt.Appendf(line, "{%s}", bytes.Join(fields, []byte(",")))
}

var (
	orderStates = strings.Fields("delivered shipped paid placed cancelled returned")
	tiers       = strings.Fields("basic silver gold platinum")
	payments    = strings.Fields("card wallet cash transfer voucher")
)

func order(line []byte, r random, n int) []byte {
	customer := scatter(r.skewed(500_000))
	name := names[customer%uint32(len(names))]
	line = fmt.Appendf(line, `{"order_id":%d,"placed_at":"%s","status":"%s","customer":{"id":%d,"name":"%s","email":"user%d@example.com",`+
		`"tier":"%s","address":{"street":"%d %s Road","city":"%s","country":"%s","geo":{"lat":%.5f,"lon":%.5f}}},"items":[`,
		700_000_000+n, r.moment(n, time.Second).Format(isoMillis), r.pick(orderStates), customer, name, customer,
		r.pick(tiers), 1+customer%400, words[customer%uint32(len(words))], r.pick(cities), r.pick(countries),
		float64(customer%12_000_000)/1e5-60, float64(customer%34_000_000)/1e5-170)
	total := 0.0
	for i := range 1 + r.skewed(8) {
		if i > 0 {
			line = append(line, ',')
		}
		product, quantity := int(scatter(r.skewed(20_000))%1_000_000), 1+r.skewed(6)
		price := float64(product%150) + 0.99
		total += price * float64(quantity)
		line = fmt.Appendf(line, `{"sku":"SKU-%06d","title":"%s %s","quantity":%d,"price":%.2f`,
			product, words[product%len(words)], words[product/100%len(words)], quantity, price)
		if r.chance(0.2) {
			line = fmt.Appendf(line, `,"discount":{"code":"SAVE%d","rate":0.%02[1]d}`, 5+5*r.skewed(6))
		}
		line = append(line, '}')
	}
	tags := make([]string, r.IntN(4))
	for i := range tags {
		tags[i] = `"` + r.pick(words) + `"`
	}
	return fmt.Appendf(line, `],"payment":{"method":"%s","total":%.2f,"captured":%t,"reference":"%012x"},"tags":[%s]}`,
		r.pick(payments), total, r.chance(0.9), r.Uint64()>>16, strings.Join(tags, ","))
}

const tripHeader = "trip_id,vendor,pickup_at,dropoff_at,passengers,distance_km,pickup_zone,dropoff_zone,payment,fare,tip,shared,note\n"

var (
	vendors = []string{"City Cabs", `"Ride, Inc."`, "Metro", "Green Line"}
	zones   = []string{
		"Midtown", "Airport", `"Harbour, North"`, "Old Town", "University", "Central Station", `"Park Side, East"`,
		"Financial District", "Riverside", "Stadium", "Hillcrest", "Market Square", "Côte Sud", "Docks", "Museum Quarter",
	}
	notes = []string{"luggage", `"waited, then left"`, `"asked for the ""quiet"" route"`, "child seat", "\"gate 4\nring twice\""}
)

func trip(line []byte, r random, n int) []byte {
	start, distance := r.moment(n, time.Second), r.around(3.5)
	end := start.Add(time.Duration((60 + distance*r.around(150)) * float64(time.Second)))
	fare, passengers, note := 3+2.1*distance, "", ""
	if r.chance(0.97) {
		passengers = strconv.Itoa(1 + r.skewed(6))
	}
	if r.chance(0.05) {
		note = r.pick(notes)
	}
	return fmt.Appendf(line, "%d,%s,%s,%s,%s,%.2f,%s,%s,%s,%.2f,%.2f,%t,%s",
		90_000_000+n, r.pick(vendors), start.Format(time.DateTime), end.Format(time.DateTime), passengers, distance,
		r.pick(zones), r.pick(zones), r.pick(payments), fare, fare*0.05*float64(r.IntN(5)), r.chance(0.1), note)
}

// reading is a device's report of some of 498 measures, each of one type.
func reading(line []byte, r random, n int) []byte {
	line = fmt.Appendf(line, `{"device_id":%d,"ts":"%s"`, scatter(r.skewed(50_000)), r.moment(n, 100*time.Millisecond).Format(isoMillis))
	for measure := r.IntN(25); measure < 498; measure += 1 + r.IntN(50) {
		line = fmt.Appendf(line, `,"%s_%03d":`, words[measure%len(words)], measure)
		switch measure % 4 {
		case 0:
			line = strconv.AppendInt(line, int64(r.around(1000)), 10)
		case 1:
			line = strconv.AppendFloat(line, r.around(20), 'f', 3, 64)
		case 2:
			line = strconv.AppendQuote(line, r.pick(words))
		default:
			line = strconv.AppendBool(line, r.chance(0.5))
		}
	}
	return append(line, '}')
}

var levels = strings.Fields("INFO DEBUG WARN ERROR")

func logLine(line []byte, r random, n int) []byte {
	line = fmt.Appendf(line, `{"at": "%s", "level": "%s", "service": "%s", "trace_id": "%016x%016x", "latency": %v, "message": "`,
		r.moment(n, 70*time.Millisecond).Format("2006-01-02T15:04:05.000000-07:00"), r.pick(levels), r.pick(words), r.Uint64(), r.Uint64(), r.around(20))
	for range 5 + r.IntN(50) {
		line = append(r.appendWord(line), ' ')
	}
	if r.chance(0.2) {
		line = fmt.Appendf(line, `in \"caf\u00e9.py\", line %d\n\t`, r.skewed(1000))
	}
	return append(line, `"}`...)
}

const measureHeader = "id,at_ms,m0,m1,m2,m3,m4,m5,m6,m7,m8,m9,m10,m11,m12,m13\n"

func measures(line []byte, r random, n int) []byte {
	line = fmt.Appendf(line, "%d,%d", n, r.moment(n, 13*time.Millisecond).UnixMilli())
	for m := range 14 {
		line = strconv.AppendFloat(append(line, ','), r.NormFloat64()*math.Pow10(m%5), 'g', -1, 64)
	}
	return line
}
