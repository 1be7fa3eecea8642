package schema_test

import (
	"time"

	"github.com/google/uuid"

	"github.com/lakekit/lakekit/schema"
)

type printedRow struct {
	OrderID  int64                         `iceberg:"order_id,id=1"` // from the till
	OrderID2 *int32                        `iceberg:"order id,id=2"`
	X2ndZone *string                       `iceberg:"_2nd_x2Czone,id=3"`
	X        *bool                         `iceberg:"_x2D,id=4"`
	F        *float32                      `iceberg:"f,id=5"`
	D        float64                       `iceberg:"d,id=6"`
	Price    *schema.Decimal               `iceberg:"price,id=7,decimal(9,2)"`
	Days     []*time.Time                  `iceberg:"days,id=8,date,required"`
	Opens    *time.Duration                `iceberg:"opens,id=9"`
	Wall     *time.Time                    `iceberg:"wall,id=10,timestamp"`
	At       time.Time                     `iceberg:"at,id=11"`
	U        *uuid.UUID                    `iceberg:"u,id=12"`
	Digest   *[2]byte                      `iceberg:"digest,id=13"`
	Blob     []byte                        `iceberg:"blob,id=14,required"`
	Home     *printedRowHome               `iceberg:"home,id=15"`
	Stock    map[string][]*printedRowStock `iceberg:"stock,id=16"`
}

type printedRowHome struct {
	City *string           `iceberg:"city,id=18"`
	Geo  printedRowHomeGeo `iceberg:"geo,id=19"`
}

type printedRowHomeGeo struct {
	X float64 `iceberg:"x,id=20"`
}

type printedRowStock struct {
	N *int32 `iceberg:"n,id=24"`
}
